"""Result records, and the files and reports made from them."""
