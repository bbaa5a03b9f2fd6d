"""Times wilkinson beside its peers: suites name tasks, tools do them, the report reads the results."""
