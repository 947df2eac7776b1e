class Bounded a where
  least, greatest :: a

instance Bounded Bool where { least = False; greatest = True }
instance Bounded Char where { least = '\NUL'; greatest = '\1114111' }

instance Bounded a => Bounded (Maybe a) where
  least = Nothing
  greatest = Just greatest

range = [least, greatest]

-- >>> range
-- :: Bounded a => [a]
-- >>> range :: [Maybe Bool]
-- [Nothing,Just True] :: [Maybe Bool]
-- >>> range ++ "1\t"
-- "\NUL\1114111\&1\t" :: [Char]
-- >>> if greatest then 1 else 2
-- 1 :: Int
-- >>> length range
-- rejected
