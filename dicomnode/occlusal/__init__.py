"""Upper occlusal photographs: teeth, rugae and tooth movement. Arrays in, findings out."""
