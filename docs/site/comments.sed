# Shows Doxygen the headers' plain comments as its own. The first one describes the file.
/NOLINT|clang-format o/s#//.*##
1s#^// #/// \\file\n/// #
1s#^/\* #/** \\file\n * #
s#^( *)//( |$)#\1///\2#
s#^( *)/\* #\1/** #
s#([;,])  +// #\1 ///< #
# In a comment, a word such as #error or <random> is text, and not markup.
\#/// | ///< #s/( )(#[a-z]|<[a-z_]+>)/\1\\\2/g
