use whetstone_core::Result;
pub fn propose(_: &crate::files::Files, _: &crate::ci::Ci) -> Result<Option<crate::part::Part>> {
    Ok(None)
}
