"""`pairwise serve`: HTTP routes that pass requests on to the library, and the page that uses them."""
