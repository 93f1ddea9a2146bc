"""Preflight, diagnosis and next steps. A studio's own checks use `findings.Finding` and `shot.Shot`."""
