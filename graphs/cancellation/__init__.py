"""Cancel a subscription: a fixed workflow with a confirmation, a handover and a failure path."""
