# cpack runs this on the gathered files: Debian compresses manual pages, and its zsh has a folder of its own.
file(GLOB pages ${CPACK_TEMPORARY_DIRECTORY}/*/usr/share/man/*/*)
execute_process(COMMAND gzip --best --no-name ${pages} COMMAND_ERROR_IS_FATAL ANY)
set(zsh ${CPACK_TEMPORARY_DIRECTORY}/jobperf/usr/share/zsh)
file(RENAME ${zsh}/site-functions ${zsh}/vendor-completions)
