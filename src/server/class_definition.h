/*
 * class_definition.h
 *	  Tells whether the server is in the middle of defining an operator class.
 */
#ifndef ZM_CLASS_DEFINITION_H
#define ZM_CLASS_DEFINITION_H

extern void zm_watch_class_definitions(void);
extern bool zm_is_defining_class(void);

#endif /* ZM_CLASS_DEFINITION_H */
