"""The sizes at which the code takes another route to the same result, each with its reason.

They are read at each call, as `routes.NAME`, so a test can move them and force any route on small data.
"""

THREADS = 2**19
"""Numbers touched. Below this, starting threads costs more than it saves."""

BLOCK_ROWS = 2**17
"""Long enough that a NumPy call outlasts the handing over of the GIL, short enough to stay in cache."""

DENSE_BLOCK_ROWS = 8192
"""The fewest rows in a dense block, which must be tall enough for BLAS."""

COPY_AHEAD_ROWS = 2**13
"""Above this a fit copies its numeric columns side by side, so that BLAS can read them as one matrix."""

HASHED_TEXT = 1024
"""Rows. From here text is hashed in bulk, and below it a dictionary of Python strings is quicker."""

FEW_ENTRIES = 2**13
"""Of a strip of columns. Up to here the number of NumPy calls is the cost, so one gather writes it all."""

MANY_DUMMIES = 12
"""From here, setting the one nonzero of each row beats a pass for each column."""

SMALL_PRODUCT = 2**17
"""Entries of X. Up to here the quickest way to X @ b is to build X."""

CELL_SUM_COST = 2.0
"""Nanoseconds a row for a sum or a gather within cells, to be weighed against BLAS on dense columns."""

LONG_SUM = 2**14
"""Rows. From here sums within cells go through a sparse matrix, which unlike bincount releases the GIL."""

DENSE_TABLE = 2**16
"""Entries, up to which a bundle's table of cells by columns is dense."""

LENGTHS_BY_CELL = 2**14
"""Rows, above which a small QR for each cell pays for itself in leverages."""

CROSS_PRODUCT_ROWS = 1000
"""Below this Householder is quicker than cross-products, and its sums are too short to lose digits."""

DIAGONAL_BLOCK = 128
"""Orthogonal dummies. From so many, Cholesky's factor is found in quadratic time."""

CHEAP_REFINEMENT = 10**6
"""Entries of X, up to which refinement takes only milliseconds, and so is used even for an intercept's last digits."""

CACHED_COLUMNS = 512
"""The widest layout that is remembered. Wider ones take little of a fit's time, and much memory."""

CACHED_LABELS = 512
"""Characters in all the levels of a factor, up to which it is remembered that they hold no numbers."""

NEWTON_START = 2**16
"""Entries of X, up to which a GLM starts from plain Newton steps on X itself."""

SAMPLED_START = 2**16
"""Rows. From here a GLM starts from the fit of a thin sample, which saves about half of its passes."""

NARROW = 48
"""Columns. On fewer, and a thousand rows, BLAS starts no threads, and so need not be told not to."""

WIDE_FACTORIZATION = 2000
"""Columns. Only from here does work on the small matrix gain from BLAS's own threads."""

DENSE_CROSSING = 2
"""Cells for each row, up to which the table of two absorbed factors is dense."""

FEW_LEVELS = 200
"""Absorbed levels, beyond those of the largest factor, that are always solved for by factorisation."""

CHEAP_FACTORIZATION = 2000
"""Operations for each entry of the levels' system. So many cost no more than the iterations that they save."""
