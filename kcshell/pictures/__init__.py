"""Pictures as small plain data, and their drawing as SVG and PNG."""
