//! Windows's DLLs, and the import libraries that lead to them.

use std::io;

use camino::Utf8Path;
use object::ReadCache;
use object::read::archive::ArchiveFile;
use object::read::pe::ImageNtHeaders;

use super::unreadable;
use crate::base::error::Known;
use crate::base::pattern::matches;
use crate::base::version::Version;
use crate::host::files;

/// The members of an import library bear its DLL's name. `None` for a static library.
pub fn dll_of(library: &Utf8Path) -> Known<Option<String>> {
    let name = |file| {
        let data = &ReadCache::new(file);
        let members = ArchiveFile::parse(data).ok()?.members().take(8).map_while(Result::ok);
        members
            .map(|member| String::from_utf8_lossy(member.name()).into_owned())
            .find(|name| name.to_lowercase().ends_with(".dll"))
    };
    files::with_file(library, |file| Ok(name(file))).map_err(|error| unreadable(library, error))
}

pub fn version(dll: &Utf8Path) -> Known<Option<Version>> {
    let resources = files::with_file(dll, |file| resources(&ReadCache::new(file)).map_err(io::Error::other));
    // CUDA's DLLs all give 6,14,11 for their version, and the real one in their description.
    let pattern = r"FileDescription\x00+[^\x00]*?(\d+\.[\d.]+)|FileVersion\x00+(\d+\.[\d.]+)";
    let found = matches(&resources.map_err(|error| unreadable(dll, error))?, pattern)?;
    Ok(found.first().and_then(|found| Version::leading(&found.groups.concat())))
}

/// As UTF-16, which is how the version's strings are kept.
fn resources(data: &ReadCache<std::fs::File>) -> object::Result<String> {
    const MOST_BYTES: u32 = 1 << 20;
    let mut offset = object::pe::ImageDosHeader::parse(data)?.nt_headers_offset().into();
    let (headers, _) = object::pe::ImageNtHeaders64::parse(data, &mut offset)?;
    let sections = headers.sections(data, offset)?;
    let section = sections
        .iter()
        .find(|section| section.raw_name() == b".rsrc" && section.pe_file_range().1 < MOST_BYTES);
    let bytes = section.map(|section| section.pe_data(data)).transpose()?.unwrap_or_default();
    Ok(String::from_utf16_lossy(&Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes))))
}
