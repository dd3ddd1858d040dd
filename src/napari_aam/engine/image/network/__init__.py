"""The pretrained network behind the deep features: DINOv2-small with registers (Darcet et al., 2024)."""
