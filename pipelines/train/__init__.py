"""Training: one loop, the tasks that it runs, and the commands built on them."""
