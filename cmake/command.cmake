# The second library and the tiercel command.
