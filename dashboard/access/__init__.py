"""Who may see what: accounts, tokens, grants, and the pages that manage them."""
