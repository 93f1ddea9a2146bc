"""`synapse models`, `synapse chat` and `synapse eval`."""
