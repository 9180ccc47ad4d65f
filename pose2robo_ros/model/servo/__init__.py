"""The orientation servo: a torque controller for a ball joint, or three hinges that form one."""
