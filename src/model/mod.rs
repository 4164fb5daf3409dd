//! What the real build would do with a request.

pub mod checkout;
pub mod compiler;
pub mod request;
pub mod resolve;
