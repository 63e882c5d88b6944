target_sources(ibat_core PRIVATE config.c disk.c keys.c reg_file.c reg_reader.c reg_writer.c
  review.c setting_value.c settings.c store.c)
