"""The HTTP service: a FastAPI application, run by uvicorn on one machine or by Ray Serve on a cluster."""
