//! The backend and layer traits, validation and typed API of cladding.
