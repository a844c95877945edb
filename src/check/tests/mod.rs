mod fixtures;
mod shared;
