"""The Data page's set-up: from an uploaded file to a study that is ready to fit."""
