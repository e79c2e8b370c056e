# What `cmake --install` puts where. The components are jobperf, jobperfd (the service) and module (for Lmod).
include(GNUInstallDirs)
set(data ${CMAKE_INSTALL_DATADIR})

function(install_licences component)
  install(FILES LICENSE DESTINATION ${data}/doc/${component} RENAME copyright COMPONENT ${component})
  install(DIRECTORY share/licenses DESTINATION ${data}/doc/${component} COMPONENT ${component})
endfunction()

function(install_deployed folder component)
  install(DIRECTORY ${folder} DESTINATION ${data}/jobperf USE_SOURCE_PERMISSIONS COMPONENT ${component}
          PATTERN __pycache__ EXCLUDE)
endfunction()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME jobperf)
install(TARGETS jobperf)
install(FILES share/man/jobperf.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES share/completion/jobperf.bash DESTINATION ${data}/bash-completion/completions RENAME jobperf)
install(FILES share/completion/_jobperf DESTINATION ${data}/zsh/site-functions)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install_licences(jobperf)
install(FILES share/modulefile.lua DESTINATION share/modulefiles/jobperf RENAME ${PROJECT_VERSION}.lua COMPONENT module)

file(GLOB deployed CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} deploy/*)
foreach(folder deploy/ondemand deploy/wandb) # they need no service
  if(folder IN_LIST deployed)
    install_deployed(${folder} jobperf)
  endif()
endforeach()

if(TARGET jobperfd)
  install(TARGETS jobperfd DESTINATION ${CMAKE_INSTALL_SBINDIR} COMPONENT jobperfd)
  install(FILES share/man/jobperfd.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8 COMPONENT jobperfd)
  install(DIRECTORY deploy/systemd/ DESTINATION lib/systemd/system COMPONENT jobperfd)
  install_licences(jobperfd)
  list(REMOVE_ITEM deployed deploy/ondemand deploy/systemd deploy/wandb)
  foreach(folder IN LISTS deployed)
    install_deployed(${folder} jobperfd)
  endforeach()
  install(CODE "set(sbin ${CMAKE_INSTALL_SBINDIR})" COMPONENT jobperfd)
  install(SCRIPT cmake/PointAtService.cmake COMPONENT jobperfd)
endif()
