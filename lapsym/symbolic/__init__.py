"""The first witness: derive the limit with SymPy. Nothing here looks an answer up."""
