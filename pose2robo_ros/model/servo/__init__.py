"""The orientation servo: drive a ball joint by torque."""
