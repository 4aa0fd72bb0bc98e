"""Local scores, and learning, sampling and counting the DAGs of small vertex cover."""
