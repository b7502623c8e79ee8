# Shows Doxygen the headers' plain comments as its own, line for line.
/NOLINT|clang-format o/s#//.*##
1s#^(/[/*]) #\1 \\thisfile #
s#^( *)//( |$)#\1///\2#
s#^( *)/\* #\1/** #
s#([;,])  +// #\1 ///< #
