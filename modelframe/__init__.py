"""The third layer: data -> variables -> kept rows -> coding -> Design -> matrices."""
