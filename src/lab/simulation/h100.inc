R"json({
  "windrow_machine": 1,
  "description": "placeholder", "assumed": "", "cores": 16, "gpus": 1, "gpu_bytes": 76000000000,
  "to_gpu": 49e9, "from_gpu": 52e9, "both_ways": 76e9, "latency": 1e-5, "host_memory": 100e9, "between_gpus": 49e9, "tasks": []
})json"
