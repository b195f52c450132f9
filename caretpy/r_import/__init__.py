"""Reading the files that R saved."""
