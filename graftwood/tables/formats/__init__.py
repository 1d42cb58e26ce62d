"""Opening text files, workbooks and Parquet as blocks of cells below a header."""
