"""Why a picture is black, a stage empty or a node in error."""
