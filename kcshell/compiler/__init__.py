"""From sums of tables to layered diagrams. Everything here is arrays over numbered levels."""
