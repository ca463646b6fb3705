from .netcdf import load as load
from .netcdf import read_about as read_about
from .netcdf import save as save
