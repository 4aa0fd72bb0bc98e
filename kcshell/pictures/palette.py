"""Colours that stay distinct with the common kinds of colour blindness."""

SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
INK = "#1f2933"
MUTED = "#616e7c"
PALE = "#eef1f4"
TINT = "#b9dcf2"
