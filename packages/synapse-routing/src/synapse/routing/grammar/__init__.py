"""The grammar of requests. Each module holds the rules for one family of them."""
