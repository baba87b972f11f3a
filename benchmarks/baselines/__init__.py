"""The data sets and the trainer that radonfit is compared with."""
