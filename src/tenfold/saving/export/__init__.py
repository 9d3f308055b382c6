"""Writing SavedModels. `model.py` has `tf.saved_model.save`."""
