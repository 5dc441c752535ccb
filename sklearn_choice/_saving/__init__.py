"""Models as files, and the migration of older ones."""

from sklearn_choice._saving.files import load, save
from sklearn_choice._saving.format1 import register_modules

__all__ = ["load", "save"]

register_modules()
