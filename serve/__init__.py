"""The HTTP service: a FastAPI application, and the Ray Serve deployments that run it and the models."""
