"""Work across the scenes of a show: searching a folder of them, and the files that each depends on."""
