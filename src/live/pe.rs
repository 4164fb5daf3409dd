//! Windows's DLLs, and the import libraries that lead to them.

use camino::Utf8Path;
use object::ReadCache;
use object::read::archive::ArchiveFile;
use object::read::pe::ImageNtHeaders;

use super::read_binary;
use crate::base::pattern::matches;
use crate::base::{Known, Version};

/// The members of an import library are named after its DLL. `None` for a static library.
pub fn dll_of(library: &Utf8Path) -> Known<Option<String>> {
    read_binary(library, |data| {
        let Ok(archive) = ArchiveFile::parse(data) else { return Ok(None) };
        let members = archive.members().take(8).map_while(Result::ok);
        let mut names = members.map(|member| String::from_utf8_lossy(member.name()).into_owned());
        Ok(names.find(|name| name.to_lowercase().ends_with(".dll")))
    })
}

pub fn version(dll: &Utf8Path) -> Known<Option<Version>> {
    let resources = read_binary(dll, |data| resources(data).map_err(|error| error.to_string()))?;
    // CUDA's DLLs all give 6,14,11 for their version, and the real one in their description.
    let pattern = r"FileDescription\x00+[^\x00]*?(\d+\.[\d.]+)|FileVersion\x00+(\d+\.[\d.]+)";
    let found = matches(&resources, pattern)?;
    Ok(found.first().and_then(|found| Version::leading(&found.groups.concat())))
}

/// The resource section, decoded as UTF-16, which is the encoding of the version strings.
fn resources(data: &ReadCache<std::fs::File>) -> object::Result<String> {
    const MAX_BYTES: u32 = 1 << 20;
    let mut offset = object::pe::ImageDosHeader::parse(data)?.nt_headers_offset().into();
    let (headers, _) = object::pe::ImageNtHeaders64::parse(data, &mut offset)?;
    let sections = headers.sections(data, offset)?;
    let mut small = sections.iter().filter(|section| section.pe_file_range().1 < MAX_BYTES);
    let section = small.find(|section| section.raw_name() == b".rsrc");
    let bytes = section.map(|section| section.pe_data(data)).transpose()?.unwrap_or_default();
    Ok(String::from_utf16_lossy(&Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes))))
}
