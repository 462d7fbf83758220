"""Teeth, shape model, landmarks and staging on a panoramic radiograph: arrays in, findings out."""
