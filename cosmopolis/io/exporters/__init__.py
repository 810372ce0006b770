"""Export to CSV, Parquet and BIDS."""
