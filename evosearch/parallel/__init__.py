"""Islands, and the threads and Dask workers that run them."""
