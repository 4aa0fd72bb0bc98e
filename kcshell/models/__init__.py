"""Features, tables, networks and classifiers, and how classifiers are learnt."""
