"""What runs beside a CI job: detection, delivery, the gate and the pytest plugin."""
