"""One module per library that models convert from. They read its objects, and never import it."""
