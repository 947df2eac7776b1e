class Size a where
  size :: a -> Int

class Scale a where
  scale :: Size b => a -> b -> Int
  twice :: Size b => a -> b -> Int
  twice a b = 2 * scale a b

instance Size Bool where size _ = 5
instance Size [a] where size = length
instance Scale Int where scale n b = n * size b

instance Scale a => Scale [a] where
  scale xs b = foldr (\x total -> scale x b + total) 0 xs

-- >>> twice [1, 2] True
-- 30 :: Int
-- >>> scale [[3]] "ab"
-- 6 :: Int
-- >>> \x -> scale [x]
-- :: (Scale a, Size b) => a -> b -> Int
