"""What a graph is: the expression language, constructions and manifolds. Both witnesses read this and nothing else."""
