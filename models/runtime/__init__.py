"""Running a pixel model: OpenVINO on CPUs, torch on GPUs."""
