"""Where the two witnesses meet: a derived or claimed operator is held against what the numeric side measures."""
